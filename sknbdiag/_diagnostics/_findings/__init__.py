"""Analysis of counts and rows, into plain frozen records."""
