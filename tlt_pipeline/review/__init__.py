"""`tlt review`: a page on this computer for clicking berries and correcting photos."""
