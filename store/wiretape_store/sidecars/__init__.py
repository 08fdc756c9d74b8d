"""Files that lie beside a run and say something of it, since the run's own bytes never change."""
