"""One module for each family of models that scores options."""
