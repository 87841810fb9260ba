"""Where the lake is kept: in the home, or in a bucket that several machines share."""
