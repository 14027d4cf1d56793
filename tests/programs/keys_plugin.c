/* Loading it changes the size and the alignment of each later thread's own data. */
__thread _Alignas(256) char plugin_data[1000];
