"""`match`: which entry of a registry a name stands for, whatever scripts the two are in."""
