"""Reading a table's file, and encoding its columns."""
