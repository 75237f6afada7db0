#include "handler/launch/helper_path.h"

const char helper_path_build_tree[] = HELPERS_IN_BUILD_TREE;
