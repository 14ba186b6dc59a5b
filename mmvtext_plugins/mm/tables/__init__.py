"""The paper's Tables 2 to 4 and Figure 3, from training to the page."""
