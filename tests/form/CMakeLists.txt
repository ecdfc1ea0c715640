infem_add_test(form LINK infem_form)
