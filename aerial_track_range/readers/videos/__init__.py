"""Video files, whole or cut short."""
