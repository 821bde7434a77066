//! A scripted model server and a throwaway home for testing pi.
