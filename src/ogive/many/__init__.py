"""One model for each of many outcome columns, kept in a folder."""
