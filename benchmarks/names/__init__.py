"""The match type on names from Wikidata."""
