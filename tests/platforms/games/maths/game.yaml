name: maths
systems: [Arguments, Compiled, InPython, OnArrays, Distributions]
draw: []
