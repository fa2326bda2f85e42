name: menagerie
version: 1
seed: 7
systems: [Movement, Breed, Notice, Greet]
