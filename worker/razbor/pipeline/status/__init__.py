"""What razbor says of itself."""
