"""Reading text with errors that name the line, and writing files whole or not at all."""
