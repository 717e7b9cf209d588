"""`choice`, `boolean` and `scale`, alone or as the questions of a form."""
