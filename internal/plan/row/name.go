package row

func checkFormat(text string) (string, error) { return text, nil }
