"""One module for each contender, with one function for each task that it can run.

Such a function takes a case and a length, does all compiling, and returns the call to be timed.
"""

# The constants of lfa_network.yaml, whose step is given here as a share of τ.
LFA_TAU, LFA_STEP, LFA_INHIBITION, LFA_THRESHOLD = 10, 0.01, 100, 2
