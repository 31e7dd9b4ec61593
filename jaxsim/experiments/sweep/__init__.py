"""Maps x scenarios x agent counts x seeds x policies, with one row of results for each."""
