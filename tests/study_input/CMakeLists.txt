infem_add_test(study_input LINK infem_study)
