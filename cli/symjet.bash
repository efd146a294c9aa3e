# shellcheck shell=bash
# Completion for symjet. Options come from the verb's --help, so they cannot fall behind.
_symjet() {
	local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} verb=${COMP_WORDS[1]}
	local choices
	case $before in
	--format)
		choices='tsv jsonl binary perf-script'
		[[ $verb == report ]] && choices='top folded pprof svg'
		;;
	--input-format) choices='text perf u64 sample build-id' ;;
	--from | --to)
		choices='runtime offset objdump'
		[[ $verb != convert && $COMP_LINE == *format[\ =]build-id* ]] && choices='offset objdump'
		;;
	--fields | --by)
		choices='sample pid tid cpu time comm event period depth addr dso build_id file_offset
			objdump lookup symbol offset status function file line column inlined'
		[[ $before == --by ]] && choices='symbol function line dso comm pid tid'
		# Only the last item of the list is completed.
		mapfile -t COMPREPLY < <(compgen -P "${word%"${word##*,}"}" -W "$choices" -- "${word##*,}")
		return
		;;
	--memory-budget) choices='256M 1G 4G 0' ;;
	--radix) choices='16 10' ;;
	--weight) choices='period samples' ;;
	--sort) choices='self total' ;;
	--search) choices='auto scalar avx2 avx512 neon' ;;
	*)
		if ((COMP_CWORD == 1)); then
			choices='resolve report convert collect index symbolize check-kernel info addr2line
				llvm-symbolizer --help --version'
		elif [[ $word == -* ]]; then
			choices=$("${COMP_WORDS[0]}" "$verb" --help 2>/dev/null | grep -oE -- '--[a-z][a-z-]+' | sort -u)
		fi
		;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _symjet symjet
