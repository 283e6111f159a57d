"""What every part uses: array types, errors, flags, classes, time and images."""
