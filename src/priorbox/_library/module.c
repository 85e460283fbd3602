/* Joins the bindings to one variant of the kernels, as an extension module. setup.py defines the two names. */
#if defined(__GNUC__) && !defined(_WIN32) /* Each module has its own, even if they are loaded with RTLD_GLOBAL. */
__attribute__((visibility("hidden"))) void *priorbox_init_bindings(void), priorbox_fill(void *, void *);
#endif
void *priorbox_init_bindings(void);
void FILL_VARIANT(void *variant, void *entries);

void priorbox_fill(void *variant, void *entries) { FILL_VARIANT(variant, entries); }
#ifdef _WIN32
__declspec(dllexport)
#endif
void *INIT_MODULE(void) { return priorbox_init_bindings(); }
