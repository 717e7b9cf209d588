"""What other questions and columns say about the answer to one question."""
