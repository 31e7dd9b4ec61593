"""One agent's quickest path among the paths of others, found by a wavefront on planes of bits."""
