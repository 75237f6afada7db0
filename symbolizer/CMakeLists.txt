add_subdirectory(symbols)
add_subdirectory(walk)
