"""Files and tables in. Imports without torch."""
