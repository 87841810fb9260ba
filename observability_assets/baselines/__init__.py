"""What is normal for each series, going by the last two weeks."""
