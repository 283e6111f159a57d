"""What the labelled images lack, drawn or cut out and pasted in (Dwibedi et al., 2017)."""
