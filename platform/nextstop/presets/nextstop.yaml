# The default: every setting as its config class gives it.
preset: nextstop
