name: meadow
plugins: [../weather] # Add ../monsoon, a mod that has only data.
start: meadow
systems: [Clouds, Soak, Lean, Movement, Expire, Darken]
view: {background: "#5a9a4a"}
weather: {wind: 60}
