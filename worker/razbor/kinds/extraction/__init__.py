"""`extraction`: which of the values that a language model read from a document need a person."""
