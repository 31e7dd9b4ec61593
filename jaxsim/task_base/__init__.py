"""What every task has unless it says otherwise: options, moves, observations and checks."""
