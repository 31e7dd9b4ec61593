"""What each fence, primitive and CPU schedule is worth: its work is timed with and without it."""
