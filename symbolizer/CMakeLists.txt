add_subdirectory(symbols)
add_subdirectory(walk)
add_subdirectory(inspect)
