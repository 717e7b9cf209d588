"""What is known of labels, and what follows from it. Nothing here does I/O."""
