hf_test(test_pace LIBS hf_http)
