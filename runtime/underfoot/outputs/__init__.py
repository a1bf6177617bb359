"""Where reports go. `registry` lists the outputs, and `delivery/` takes reports to them without delaying the loop."""
