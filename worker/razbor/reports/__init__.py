"""A task's quality report as HTML with pictures, for the command line and the desk."""
