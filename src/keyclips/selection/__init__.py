"""Arrays in, clips out. Equation and section numbers refer to the F2C paper."""
