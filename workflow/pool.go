package workflow

import "strings"

// FolderLimit returns the name of the pool in which every task of a folder takes a place, as in "sales/*".
func FolderLimit(folder string) string { return folder + "/*" }

// PoolFolder returns the folder of a pool such as "sales/db", or "" for one that all folders share.
func PoolFolder(name string) string {
	if folder, _, owned := strings.Cut(name, "/"); owned {
		return folder
	}
	return ""
}

// checkPoolName reports why no task can name the pool.
func checkPoolName(name string) error {
	for _, part := range strings.SplitN(name, "/", 2) {
		if err := CheckName(part); err != nil {
			return err
		}
	}
	return nil
}
