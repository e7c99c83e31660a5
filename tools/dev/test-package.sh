# usage: ./dev test package [installed | source] -- Take the library by each route, from outside
source tests/package/run.bash
