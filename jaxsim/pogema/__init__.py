"""POGEMA (Skrynnik et al., ICLR 2025): its benchmark, its maps, and agents written for it."""
