/* What the providers can drive, for `verbena adapters`. Each call gives 0 or an explained errno. */
#ifndef VB_LIBIBVERBS_UVERBS_SURVEY_H
#define VB_LIBIBVERBS_UVERBS_SURVEY_H

/* `driver` is a provider's name for the device's kind; or NULL, and `reason` says why. */
typedef void vb_survey_visit(void *data, const char *device, const char *driver,
			     const char *reason);

/* Visits each of the kernel's devices, whether or not it has a node that this process can open. */
int vb_uverbs_survey(vb_survey_visit *visit, void *data);

/*
 * The same name, or NULL, for an adapter that has no device yet. It goes by the kernel module that
 * would make one, or by the modalias if `module` is NULL.
 */
int vb_uverbs_foresee(const char *module, const char *modalias, const char **driver);

#endif
