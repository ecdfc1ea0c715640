infem_add_test(study PARALLEL LINK infem_study ZLIB::ZLIB)

# The job has to be aborted, so the case runs alone, and the shell reads its status and message.
set(expect_abort [[said=$("$@" 2>&1) && exit 1 || test $? = 4 && echo "$said" | grep "on rank 1: no room"]])
infem_register_test(study_lone_failure parallel sh -c "${expect_abort}" sh ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2
                    ${MPIEXEC_PREFLAGS} $<TARGET_FILE:test_study> --no-skip --test-suite=aborts)
