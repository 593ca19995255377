/* embedded.c: CPython as a shared library. It uses the type of code objects, as programs that embed
 * Python may, and so has its own copy of that. */
#include <Python.h>

int main(int argc, char **argv)
{
    return PyCode_Type.tp_name ? Py_BytesMain(argc, argv) : 1;
}
