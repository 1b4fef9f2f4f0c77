verbena_test_folders()
