# DRPR-: every place is scored.
preset: drpr-no-candidates
extends: drpr
candidates:
  choice: all
