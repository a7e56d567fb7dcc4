package raftnode

// Check reports what Open would refuse in the settings. It touches neither folder nor port.
func (c Config) Check() error {
	_, err := c.withDefaults()
	return err
}
