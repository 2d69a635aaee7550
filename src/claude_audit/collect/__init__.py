"""One module per source. They read, and never judge."""
