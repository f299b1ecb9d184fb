"""From the chains that planning left to a plan of as few passes as keep the picture the same."""
